#!/usr/bin/env bash
# Packs what gpu-check.sh needs, with every library but the C and C++ runtimes and NVIDIA's. The GPU host must have
# runtimes at least as new as this one's, and CUDA, cuDNN and NCCL of the same major versions, as PyTorch brings them.
set -euo pipefail
# shellcheck source=scripts/setup.sh
source "$(dirname "$0")/setup.sh"

archive=$(realpath -m "${1:-$root/build/gpu-check.tar.gz}")
install_dependencies libboost-context-dev
build all -DBUILD_TESTING=ON
[[ -f $root/build/libtrainer_cuda.so ]] || fail "this machine lacks the CUDA toolkit, cuDNN or NCCL; see docs/gpus.md"

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
bundle=$scratch/gpu-check
mkdir -p "$bundle"/{lib,mpi/{bin,etc,components}}
cd "$root"
cp --parents -r scripts/{gpu-check.sh,benchmark*.py} configs tests/fixtures \
  build/{trainer,libtrainer_cuda.so,tests/{ops_tests,e2e_tests,cuda/{cuda_tests,device_json}}} "$bundle"

# Open MPI, without the components for networks and batch systems.
mpi_path() { ompi_info --parsable --path "$1" | cut -d : -f 3-; }
cp "$(realpath "$(command -v mpirun)")" "$bundle/mpi/bin/mpirun"
cp -r "$(mpi_path pkgdatadir)" "$bundle/mpi/share"
touch "$bundle/mpi/etc/openmpi-default-hostfile"
find "$(mpi_path pkglibdir)" -name 'mca_*.so' | grep -Ev 'ucx|ofi|openib|psm|slurm|romio|btl_tcp|btl_sm' |
  xargs cp -t "$bundle/mpi/components"

find "$bundle/build" "$bundle/mpi/bin" "$bundle/mpi/components" -type f -exec ldd {} + |
  awk '$2 == "=>" && $3 ~ /^\// {print $3}' | sort -u |
  grep -Ev '/lib(c|m|dl|rt|pthread|stdc\+\+|gcc_s|gomp|z|cu[a-zA-Z_]*|nccl)\.so' | xargs cp -L -t "$bundle/lib"
find "$bundle/build" -type f -exec strip --strip-unneeded {} +

cat >"$bundle/bundle.env" <<'END'
nvidia=$(python3 -c 'import nvidia, glob; print(":".join(d for p in nvidia.__path__ for d in glob.glob(p + "/*/lib")))')
export LD_LIBRARY_PATH=$root/lib${nvidia:+:$nvidia}:/usr/local/cuda/lib64${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
export PATH=$root/mpi/bin:$PATH TRAINER_TEST_MPIEXEC=$root/mpi/bin/mpirun
export OPAL_PKGLIBDIR=$root/mpi/components OPAL_PKGDATADIR=$root/mpi/share OPAL_SYSCONFDIR=$root/mpi/etc
export OMPI_MCA_plm=isolated OMPI_MCA_btl_vader_single_copy_mechanism=none PMIX_MCA_gds=hash PMIX_MCA_pcompress_base_silence_warning=1
END

tar -C "$scratch" -czf "$archive" gpu-check
echo "$archive ($(du -m "$archive" | cut -f 1) MB). On the GPU host:"
echo "  tar -xf $(basename "$archive") && gpu-check/scripts/gpu-check.sh"
