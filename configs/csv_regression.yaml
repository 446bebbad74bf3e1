# Predicts one column of a table from the others. Its accuracy has not been measured.
# Columns of text or identifiers go in data.train.ignore.
#   TABLE=$PWD/houses.csv build/trainer --config configs/csv_regression.yaml data.train.target=price

model:
  layers:
    - name: hidden
      repeat: 2
      layers:
        - {type: linear, out_features: 128}
        - {type: relu}
    - {type: linear, name: head, out_features: 1}

data:
  train:
    type: csv
    path: ${TABLE:-../data/table.csv}
    target: target
    standardize: true
  val: {holdout: 0.2}

loss: {type: mse}
optimizer: {type: adamw, lr: 3e-3}
schedule: {type: cosine}

train:
  epochs: 200
  batch_size: 64
  global_batch_size: 64
  early_stopping: {patience: 30}
