# shellcheck shell=bash
# What the ONNX checks share. Source it after lib.sh.

python_tools pip

# Prints the path of the wheel that holds ONNX's suite. The runner reads it as it is.
onnx_wheel() {
  local folder=$CI_CACHE/onnx-1.22.0
  if [[ ! -f $folder/downloaded ]]; then
    pip download --quiet --disable-pip-version-check --no-deps --only-binary=:all: \
      --python-version=3.12 --platform=manylinux_2_28_x86_64 --dest="$folder" onnx==1.22.0 >&2 || return
    touch "$folder/downloaded"
  fi
  echo "$folder"/*.whl
}

# check_onnx_outcomes RESULTS.jsonl [--sample]
check_onnx_outcomes() {
  python3 "$ROOT/.ci/checks/onnx/outcomes.py" "$1" "$SHARED/expected/onnx.tsv" "${@:2}"
}
