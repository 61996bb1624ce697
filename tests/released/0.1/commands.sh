#!/bin/bash
# A script on the command, for a folder that has this release's inputs, stored files and cfgs.
# What it leaves in out/ must stay as in results.json.
set -euo pipefail
mkdir out

# Usage: report NAME ARGUMENT...
report() { darkfield "${@:2}" -nogpu --json >"out/$1.json"; }

# Usage: ends_with STATUS COMMAND...
ends_with() {
  local status=0
  "${@:2}" || status=$?
  test "$status" = "$1"
}

# Usage: both COMMAND JOB ARGUMENT..., for a bundled job and for this release's copy of it.
both() {
  report "$2" "$@"
  report "copied-$2" "$1" "cfg/$2.cfg" "${@:3}"
}

both run potential ligand.mol2 size=2,3,2 -o out/map.npy
both run probe water.mol2
both run ions ligand.mol2 spacing=2
both train resp ligand.esp
both run contacts scene=columns bodies=2
report copied-fashion check cfg/fashion.cfg
report copied-hydration check cfg/hydration.cfg water.mol2

# Weights, with the cfgs that training wrote.
report scores run net.cfg net.weights picture.png top=2
darkfield run net.cfg net.weights x.npy -nogpu --quiet --output out/scores.npy
report predictions run hydration hydration.weights molecules.csv
cat water.mol2 ligand.mol2 >both.mol2
ends_with 1 report library run hydration.cfg hydration.weights both.mol2 absent.mol2

# A checkpoint gives back every bit of its weights, and goes on as an unbroken run would.
cp net.checkpoint whole.checkpoint
darkfield train classifier.cfg max_batches=0 -o whole.weights --resume -nogpu -q
cmp whole.weights net.weights
report resumed-net train classifier.cfg valid=x.npy -o net.weights --resume
darkfield run net.cfg net.weights x.npy -nogpu -q -o out/resumed-scores.npy
report resumed-hydration train hydration train=molecules.csv valid=molecules.csv --resume
report resumed-fit train resp ligand.esp optimizer=adam restraint=0.01 max_batches=10 \
  learning_rate=0.02 -o fit.pqr --resume

# Maps, rows and tuning.
for map in map.dx map.mrc map.cube; do
  darkfield run potential water.mol2 like=$map add=$map units=V -nogpu -q -o out/$map.npy
done
report rows run contacts wall.rows -o out/wall.v.npy
DARKFIELD_TUNING=tuning.cfg darkfield devices --verbose --json >out/devices.json
DARKFIELD_TUNING=tuning.cfg report tuned run probe water.mol2 points.file=ligand.mol2 field=0 \
  method=fast --tune band_rows=8 --threads 1 --verify --profile

# The other reports, flags and statuses.
ends_with 1 report boxes run detector.cfg picture.png absent.png threshold=0.48
report positions train resp ligand.esp optimizer=adam restraint=0 learn=charges,positions \
  learning_rate=0 max_batches=1
report bench bench network classifier.cfg
ends_with 3 report unconverged run contacts scene=wall bodies=3 sweeps=0
ends_with 2 darkfield run potential water.mol2 spacing=0
POCL_DEVICES="pthread pthread" darkfield run potential water.mol2 size=2 method=direct -i 0,1 \
  --dump-kernels kernels --json >out/shared.json
test -n "$(ls kernels)"
DARKFIELD_GPU_INDEX=0 darkfield run potential water.mol2 size=2 --json >out/chosen.json
darkfield --version | grep -q '^darkfield [0-9]'
for flag in -h --help; do darkfield $flag >usage.txt; done
darkfield devices -v --nogpu >devices.txt
