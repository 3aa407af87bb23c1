import pytest

from generate_examples.cli import main, op_name


def test_a_zip_names_its_op() -> None:
    assert op_name("add.zip", ["add", "softmax"]) == "add"


def test_a_misspelt_zip_gets_a_suggestion() -> None:
    with pytest.raises(ValueError, match=r"did you mean softmax\.zip"):
        op_name("sofmax.zip", ["add", "softmax"])


def test_the_folder_is_required(capsys: pytest.CaptureFixture[str]) -> None:
    with pytest.raises(SystemExit, match="2"):
        main(["--zip_to_output", "add.zip"])
    assert "name the folder" in capsys.readouterr().err
