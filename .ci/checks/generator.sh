#!/usr/bin/env bash
# The generator follows its seed, makes the committed cases, and the runner passes what it makes.
# shellcheck source=.ci/lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/../lib.sh"

zips=(neg.zip softmax.zip)
venv=$CI_CACHE/generator-venv
make_scratch

# TensorFlow gets an environment of its own, so that the other checks prove they do without it.
install_generator() {
  python3 -c 'import ensurepip' 2>/dev/null || apt_install python3 python3-venv
  [[ -x $venv/bin/pip ]] || python3 -m venv --clear "$venv"
  # From a copy, because setuptools writes into the source folder.
  mkdir "$SCRATCH/source"
  cp -r "$ROOT"/generator/{pyproject.toml,generate_examples} "$SCRATCH/source"
  "$venv/bin/pip" install --quiet --disable-pip-version-check "$SCRATCH/source"
}

# generate FOLDER [FLAG...]
generate() {
  "$venv/bin/generate_examples" "${zips[@]/#/--zip_to_output=}" "${@:2}" "$SCRATCH/$1"
}

step "installing the generator"
locked generator-venv install_generator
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
diff <(count_cases testdata) <("$venv/bin/generate_examples" --list | sort) ||
  die "testdata is out of date; run: generate_examples testdata"
diff <(count_cases edge-cases) <("$venv/bin/generate_examples" --list --edge_cases | sort) ||
  die "edge-cases is out of date; run: generate_examples --edge_cases edge-cases"

step "the runner passes the new zips"
cd "$ROOT"
cargo run --release --locked -- --builtin_known_bugs=false "$SCRATCH"/{first,reseeded}/*.zip
