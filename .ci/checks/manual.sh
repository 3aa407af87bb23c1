#!/usr/bin/env bash
# The commands in the README and the manual do what those pages say.
# shellcheck source=.ci/lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/../lib.sh"
make_scratch
build_runner

# The pages write files and edit the source, so they get a copy. It shares this checkout's builds.
cd "$ROOT"
git ls-files -z | xargs -0 cp --parents --preserve=timestamps --target-directory="$SCRATCH"
ln -s "$(cd "${RUNNER%/release/runner}" && pwd)" "$SCRATCH/target"
cd "$SCRATCH"
export PATH=${RUNNER%/*}:$PATH
for page in README.md docs/{faults,delegates}.md; do .ci/run_page.py "$page"; done
# With another version, the guide's build does not replace this checkout's.
sed -i -E '/^(version|tflite-[a-z]+) = /s/(version = "[^"]*)"/\1-guide"/' Cargo.toml
.ci/run_page.py docs/adding-an-op.md
diff -r "$ROOT/crates" crates || die "the guide does not put back all that it takes out"
