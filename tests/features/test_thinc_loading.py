import os
import subprocess
import sys

import pytest

from kgemb.features.thinc_loading import OWN_PROCESS, load_thinc_without_torch

_WITH_LAYERS_OF_TORCH = """
import sys
from kgemb.features.parsers import load_parser
from kgemb.features.thinc_loading import give_thinc_torch

assert load_parser("slim").parse(["We saw Paris."]).head.tolist() == [1, 1, 1, 1]
assert "torch" not in sys.modules
give_thinc_torch()
import numpy, thinc.api, torch

layer = thinc.api.PyTorchWrapper(torch.nn.Linear(3, 2))
assert layer.predict(numpy.ones((4, 3), "f")).shape == (4, 2)
"""


def test_kgemb_s_own_process_parses_without_torch_and_can_still_use_it():
    pytest.importorskip("torch")
    environment = os.environ | {OWN_PROCESS: "1"}
    subprocess.run([sys.executable, "-c", _WITH_LAYERS_OF_TORCH], env=environment, check=True)


def test_a_user_s_process_is_left_alone(monkeypatch):
    for module in ("torch", "thinc.compat"):
        monkeypatch.delitem(sys.modules, module, raising=False)
    load_thinc_without_torch()
    assert "thinc.compat" not in sys.modules
