#!/usr/bin/env bash
# The generator follows its seed, makes the committed cases, and the runner passes what it makes.
# shellcheck source=.ci/lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/../lib.sh"

zips=(neg.zip softmax.zip)
make_scratch

# generate FOLDER [FLAG...]
generate() {
  "$GENERATOR" "${zips[@]/#/--zip_to_output=}" "${@:2}" "$SCRATCH/$1"
}

generator_tool
apt_install unzip

step "the same seed gives the same bytes, and another seed does not"
generate first
generate again
generate reseeded --seed=1
for zip in "${zips[@]}"; do
  cmp "$SCRATCH/first/$zip" "$SCRATCH/again/$zip" || die "$zip differs between two runs"
  if cmp -s "$SCRATCH/first/$zip" "$SCRATCH/reseeded/$zip"; then die "$zip ignores --seed"; fi
done

# Counts, not bytes: TensorFlow's last bits may depend on the CPU.
step "the committed zips have as many cases as the tables"
count_cases() {
  local zip
  for zip in "$ROOT/$1"/*.zip; do
    echo "${zip##*/} $(unzip -p "$zip" manifest.txt | wc -l)"
  done | sort
}
diff <(count_cases testdata) <("$GENERATOR" --list | sort) ||
  die "testdata is out of date; run: generate_examples testdata"
diff <(count_cases edge-cases) <("$GENERATOR" --list --edge_cases | sort) ||
  die "edge-cases is out of date; run: generate_examples --edge_cases edge-cases"

step "the runner passes the new zips"
cd "$ROOT"
cargo run --locked -- --builtin_known_bugs=false "$SCRATCH"/{first,reseeded}/*.zip
