import pytest

from missions.diagnosis import explain

TRACEBACK = 'Traceback (most recent call last):\n  File "main.py", line 1, in <module>\n'


@pytest.mark.parametrize(
    ("code", "advice"),
    [
        ("import absent_module", "The module absent_module is missing"),
        ("print 'hello'", 'python: "2.7"'),
        ("from collections import Mapping", "`Mapping`, a name that this version"),
        ("import urllib.request as u; u.urlopen('http://data.invalid/x')", "under `inputs`"),
        ("open('data/train.csv')", "The file data/train.csv is missing"),
        ("open('/home/author/train.csv')", "the absolute path /home/author/train.csv"),
        ("input('Go on? ')", "keyboard input"),
        ("raise SystemExit('something odd')", "Its last words were: something odd"),
    ],
)
@pytest.mark.once
def test_a_failed_run_says_what_to_try(lab, code, advice):
    mission = lab.run(code)
    assert mission.verdict == "INCONCLUSIVE"
    assert advice in mission.message


@pytest.mark.once
def test_a_program_that_the_image_lacks_is_named(lab):
    assert "The program Rscript" in lab.run(execution={"run_argv": ["Rscript", "a.R"]}).message


@pytest.mark.parametrize(
    ("line", "kind", "name"),
    [
        ("AssertionError: Torch not compiled with CUDA enabled", "gpu", ""),
        ("RuntimeError: Found no NVIDIA driver on your system.", "gpu", ""),
        ("FileNotFoundError: [Errno 2] No such file or directory: 'git'", "compiler", ""),
        ("ImportError: No module named nltk", "module", "nltk"),
        ("ModuleNotFoundError: No module named 'cPickle'", "python_2", ""),
        ("NameError: name 'xrange' is not defined", "python_2", ""),
        ("ModuleNotFoundError: No module named 'sklearn.grid'", "removed_module", "sklearn.grid"),
        ("AttributeError: 'DataFrame' object has no attribute 'ix'", "removed_name", "ix"),
        ("AttributeError: module 'numpy' has no attribute 'float'.", "removed_name", "float"),
        ("IOError: File data.csv does not exist", "file", "data.csv"),
        ("OSError: Cannot save file into a non-existent directory: 'out'", "file", "out"),
        ("No such file or directory: 'C:\\\\me\\\\a.csv'", "absolute_path", "C:\\\\me\\\\a.csv"),
        ("No such file or directory: '/workspace/a.csv'", "file", "/workspace/a.csv"),
        ("  cannot open file 'a.csv': No such file or directory", "file", "a.csv"),
        ("Error in library(lme4) : there is no package called ‘lme4’", "r_package", "lme4"),
        ("unable to execute 'gcc': No such file or directory", "compiler", ""),
        ("sh: 1: make: not found", "compiler", ""),
        ("TclError: no display name and no $DISPLAY environment variable", "window", ""),
    ],
)
def test_messages_of_libraries_and_other_languages_are_understood(line, kind, name):
    finding = explain(TRACEBACK + line)
    assert (finding.kind, finding.name) == (kind, name)


def test_an_error_that_was_handled_is_not_blamed():
    handled = TRACEBACK + "ImportError: No module named cupy\n"
    assert explain(handled + TRACEBACK + "ZeroDivisionError: division by zero") is None
