import sys

import pytest

from fitgap.cli.app import main
from samples import customers


@pytest.fixture
def fitgap(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    customers().to_csv("data.csv", index=False)

    def call(*arguments):
        monkeypatch.setattr(sys, "argv", ["fitgap", *map(str, arguments)])
        with pytest.raises(SystemExit) as ended:
            main()
        return ended.value.code, *capsys.readouterr()

    return call
