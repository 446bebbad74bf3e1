"""Tables with categories, dates and gaps against pandas and scikit-learn, and their folds and groups."""

import json

import numpy as np
import onnxruntime
import pandas as pd
import pytest
import scipy
from safetensors.numpy import load_file, save_file
from sklearn.impute import SimpleImputer
from sklearn.metrics import roc_auc_score
from sklearn.preprocessing import OneHotEncoder, StandardScaler

NUMBERS = ["amount", "account_months"]
CATEGORIES = ["channel", "country"]


@pytest.fixture
def payments(project):
    project.example("payments")
    return pd.read_csv(project.folder / "payments.csv", index_col="payment")


def config(**keys):
    train = {"type": "csv", "path": "payments.csv", "target": "fraud", "id": "payment", "ignore": ["customer"]}
    train |= {"categorical": CATEGORIES, "dates": ["day"], "missing": "median", "standardize": True} | keys
    layers = [{"type": "scale", "factor": 1, "name": "seen"}, {"type": "linear", "out_features": "auto"}]
    return {
        "model": {"layers": layers},
        "data": {"train": train, "val": {"holdout": 0.25}},
        "optimizer": {"type": "adam", "lr": 0.05},
        "train": {"epochs": 1, "batch_size": 100},
        "eval": {"metrics": ["auc"]},
    }


def predictions(project, *arguments, run="run"):
    project.run("predict", run, *arguments, "--output", "out.csv")
    return pd.read_csv(project.folder / "out.csv", index_col="payment")


def numbers_of(table):
    day = pd.to_datetime(table["day"]).dt
    return np.column_stack([day.year, day.month, day.day, day.day_of_week, table[NUMBERS]])


def in_the_files_order(numbers, one_hot):
    return np.column_stack([numbers[:, :5], one_hot, numbers[:, 5]])


def with_surprises(project, payments):
    """New rows, with their columns in another order, unseen categories, and gaps where train has none."""
    new = payments.drop(columns="fraud").head(50).copy()
    new.iloc[0, new.columns.get_loc("country")] = "Atlantis"
    new.iloc[1, new.columns.get_loc("channel")] = None
    new.iloc[2, new.columns.get_loc("amount")] = None
    new.iloc[3, new.columns.get_loc("day")] = None
    new[new.columns[::-1]].to_csv(project.folder / "new.csv")
    return new


@pytest.mark.parametrize("missing", ["mean", "median"])
def test_inputs_are_scikit_learns_fitted_on_the_training_rows_alone(project, payments, missing):
    project.train(config(missing=missing))
    train = payments.loc[predictions(project, "--split", "train").index]
    assert len(train) == 3000
    imputer = SimpleImputer(strategy=missing).fit(numbers_of(train))
    scaler = StandardScaler().fit(imputer.transform(numbers_of(train)))
    encoder = OneHotEncoder(handle_unknown="ignore", sparse_output=False).fit(train[CATEGORIES])
    new = with_surprises(project, payments)
    numbers = scaler.transform(imputer.transform(numbers_of(new)))
    theirs = in_the_files_order(numbers, encoder.transform(new[CATEGORIES]))
    np.testing.assert_allclose(project.predict("new.csv", "--layer", "seen"), theirs, atol=1e-6)


def test_onnx_takes_raw_numbers(project, payments):
    project.train(config())
    new = with_surprises(project, payments)
    project.run("export", "run", "--preprocess", "--output", "model.onnx")
    session = onnxruntime.InferenceSession(project.folder / "model.onnx")
    names = json.loads(session.get_modelmeta().custom_metadata_map["columns"])["values"]
    one_hot = pd.get_dummies(new[CATEGORIES], prefix_sep="=").reindex(columns=names[5:-1], fill_value=False)
    [theirs] = session.run(None, {"input": in_the_files_order(numbers_of(new), one_hot).astype(np.float32)})
    np.testing.assert_allclose(project.predict("new.csv"), theirs, atol=1e-5)


@pytest.mark.parametrize("spelling", ["%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y %H:%M", "%d %b %Y", "%A, %B %d, %Y", "%Y%m%d"])
def test_the_spelling_of_dates_changes_nothing(project, payments, spelling):
    plain = project.train(config())["val"]
    payments["day"] = pd.to_datetime(payments["day"]).dt.strftime(spelling)
    payments.to_csv(project.folder / "payments.csv")
    assert project.train(config())["val"] == plain


def test_an_ambiguous_order_of_day_and_month_is_refused(project, payments):
    payments["day"] = np.resize(["03/04/2025", "05/06/2025"], len(payments))
    payments.to_csv(project.folder / "payments.csv")
    assert "data.train.date_order" in project.refusal(config())
    assert "--date-order" in project.run("init", "payments.csv", status=2).stderr
    project.train(config(date_order="month_first", standardize=False))
    assert project.predict("payments.csv", "--layer", "seen")[0, :4].tolist() == [2025, 3, 4, 1]


def test_one_error_names_every_column_that_needs_a_key(project, payments):
    error = project.refusal(config(categorical=None, dates=None, missing=None))
    for word in ["channel", "country", "day", "account_months", "categorical", "missing"]:
        assert word in error


@pytest.mark.parametrize("ranks", [1, 3])
def test_a_splits_predictions_add_up_to_its_evaluation(project, payments, ranks):
    val = project.train(config())["val"]
    rows = predictions(project, "--split", "val", "--ranks", ranks)
    assert rows["label"].tolist() == payments.loc[rows.index, "fraud"].tolist()
    assert rows["loss"].mean() == pytest.approx(val["loss"], rel=1e-5)
    assert roc_auc_score(rows["label"], rows["yes"]) == pytest.approx(val["auc"], abs=1e-5)


@pytest.mark.parametrize("group", [None, "customer"])
def test_five_folds_cover_each_sample_once_and_keep_groups_whole(project, payments, group):
    settings = config()
    settings["data"] |= {"val": {"folds": 5, "group": group}, "test": {"holdout": 0.1, "group": group}}
    (project.folder / "config.yaml").write_text(json.dumps(settings))
    grid = ["--grid", "data.val.fold=0,1,2,3,4", "sweep.metric=val.auc"]
    log = project.run("sweep", "--config", "config.yaml", "output_dir=folds", *grid)
    trials = sorted((project.folder / "folds/trials").iterdir())
    folds = [predictions(project, "--split", "val", run=trial) for trial in trials]
    tests = [predictions(project, "--split", "test", run=trial) for trial in trials]
    assert all(test.index.equals(tests[0].index) for test in tests)
    parts = [payments.loc[part.index] for part in [*folds, tests[0]]]
    assert sorted(pd.concat(parts).index) == sorted(payments.index)
    if group:
        assert sum(part[group].nunique() for part in parts) == payments[group].nunique()
    frauds = [(part["fraud"] == "yes").sum() for part in parts[:5]]
    assert np.ptp([len(fold) for fold in folds]) <= (12 if group else 1) and np.ptp(frauds) <= (3 if group else 1)

    scores = [roc_auc_score(fold["label"], fold["yes"]) for fold in folds]
    [reported] = pd.read_csv(project.folder / "folds/folds.csv").to_dict("records")
    assert reported == pytest.approx({"folds": 5, "mean val.auc": np.mean(scores), "std": np.std(scores)}, abs=1e-5)
    assert "mean val.auc" in log.stdout + log.stderr


def test_only_split_seed_chooses_the_holdout(project, payments):
    def held_out(*overrides):
        project.train(config(), *overrides)
        return set(predictions(project, "--split", "val").index)

    assert held_out() == held_out("seed=5") != held_out("data.val.split_seed=5")


def test_the_balanced_sampler_draws_classes_equally_often(project):
    """With a zero model and a tiny lr, a weight's gradient counts the draws of the sample that has its feature."""
    labels = np.repeat([0, 1, 2], [40, 8, 2])
    np.savez(project.folder / "data.npz", x=np.eye(50, dtype=np.float32), y=labels)
    save_file({"weight": np.zeros((3, 50), np.float32)}, project.folder / "zeros.safetensors")
    settings = {
        "model": {"type": "linear", "out_features": 3, "bias": False, "weights": "zeros.safetensors"},
        "data": {"train": {"type": "npy", "inputs": "data.npz", "targets": "data.npz"}, "sampler": "balanced"},
        "optimizer": {"type": "sgd", "lr": 1e-7},
        "train": {"epochs": 120, "batch_size": 50},
        "checkpoint": {"every_epochs": 0},
    }
    project.train(settings)
    weights = load_file(project.folder / "run/checkpoints/last.safetensors")["model.weight"]
    draws = np.rint(weights[labels, np.arange(50)] / 1e-7 * 50 * 1.5)
    assert draws.sum() == 6000
    assert scipy.stats.chisquare(draws, 2000 / np.bincount(labels)[labels]).pvalue > 1e-3
