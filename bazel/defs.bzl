"""Runs op zips as Bazel tests, and generates them. See docs/schedulers.md.

This file loads nothing, so it can be copied into any workspace.
"""

# Bazel gives a test one core and no network. Flags from `args` come last, and so win.
_SCRIPT = """#!/bin/sh
exec {words} --jobs=1 --offline \\
  ${{TEST_UNDECLARED_OUTPUTS_DIR:+"--results=$TEST_UNDECLARED_OUTPUTS_DIR/results.jsonl"}} "$@"
"""

def _shell_word(word):
    return "'" + word.replace("'", "'\\''") + "'"

def _op_zip_test_impl(ctx):
    files = [ctx.executable.runner, ctx.file.zip]
    words = ["./" + file.short_path for file in files]
    if ctx.file.runtime:
        files.append(ctx.file.runtime)
        words.append("--runtime=./" + ctx.file.runtime.short_path)

    script = ctx.actions.declare_file(ctx.label.name + ".sh")
    text = _SCRIPT.format(words = " ".join([_shell_word(word) for word in words]))
    ctx.actions.write(script, text, is_executable = True)

    runfiles = ctx.runfiles(files = files + ctx.files.data)
    for target in [ctx.attr.runner, ctx.attr.runtime] + ctx.attr.data:
        if target:
            runfiles = runfiles.merge(target[DefaultInfo].default_runfiles)
    return [DefaultInfo(executable = script, runfiles = runfiles)]

op_zip_test = rule(
    doc = "Runs the cases of one zip.",
    implementation = _op_zip_test_impl,
    test = True,
    attrs = {
        "zip": attr.label(doc = "An op zip or tar.", mandatory = True, allow_single_file = True),
        "runner": attr.label(
            doc = "The `runner` binary.",
            mandatory = True,
            allow_files = True,
            executable = True,
            cfg = "target",
        ),
        "runtime": attr.label(doc = "The library under test.", allow_single_file = True),
        "data": attr.label_list(doc = "Files that `args` names.", allow_files = True),
    },
)

def op_zip_tests(name, zips, runner, runtime = None, shard_count = 20, visibility = None, **common):
    """Makes a sharded test NAME_OP for each OP.zip, and a suite NAME of them all.

    Args:
      name: The suite's name.
      zips: Labels of zips, or of `op_zip` targets.
      runner: The `runner` binary.
      runtime: The library under test. Only a runner with a linked runtime does without.
      shard_count: The shards of each test.
      visibility: That of the suite and the tests.
      **common: Given to each test, such as `args`, `data`, `size` and `tags`.
    """

    # A test_suite with no tests would stand for every test of the package.
    if not zips:
        fail("op_zip_tests(name = \"%s\") has no zips" % name)
    tests = []
    for label in zips:
        op = str(label).replace(":", "/").split("/")[-1].split(".")[0]
        tests.append("%s_%s" % (name, op))
        op_zip_test(
            name = tests[-1],
            zip = label,
            runner = runner,
            runtime = runtime,
            shard_count = shard_count,
            visibility = visibility,
            **common
        )
    native.test_suite(name = name, tests = tests, visibility = visibility)

def _op_zip_impl(ctx):
    # The generator names the zip after its op, so each target has a folder of its own.
    zip_name = (ctx.attr.op or ctx.label.name) + ".zip"
    output = ctx.actions.declare_file("%s_generated/%s" % (ctx.label.name, zip_name))

    # Through a shell, since `run` would look on PATH for a generator at the top of the workspace.
    ctx.actions.run_shell(
        command = 'exec %s "$@"' % _shell_word("./" + ctx.executable.generator.path),
        tools = [ctx.executable.generator],
        arguments = ["--zip_to_output", zip_name, "--seed", str(ctx.attr.seed), output.dirname],
        outputs = [output],
        mnemonic = "OpZip",
        progress_message = "Generating " + zip_name,
        use_default_shell_env = True,
    )
    return [DefaultInfo(files = depset([output]))]

op_zip = rule(
    doc = "Generates the zip of one op.",
    implementation = _op_zip_impl,
    attrs = {
        "op": attr.string(doc = "The op; by default, the target's name."),
        "seed": attr.int(doc = "Picks the values."),
        "generator": attr.label(
            doc = "The `generate_examples` program.",
            mandatory = True,
            allow_files = True,
            executable = True,
            cfg = "exec",
        ),
    },
)
