"""Mistakes between a method's Python and its C are refused by name, where C would let them pass."""

import re
from enum import IntEnum

import numpy as np
import pytest

import swarmfuse as sf
from swarmfuse import extend
from tests.outside import outside, run


@pytest.mark.parametrize(
    ("entries", "message"),
    [
        ({"fields": (extend.own("stream"),)}, "field or table 'stream', a name that the driver uses"),
        ({"fields": (extend.uniform("done"),)}, "field or table 'done', a name that the driver uses"),
        ({"fields": (extend.uniform("a"), extend.own("a"))}, "field or table 'a', a name that it gives twice"),
        ({"fields": (extend.uniform("a"),), "tables": {"a": np.ones(2)}}, "'a', a name that it gives twice"),
        ({"fields": (extend.uniform("a b"),)}, "'a b', which is not a name in C"),
        ({"fields": (extend.uniform("a"), extend.uniform("b", stored="a"))}, "stored field 'a'"),
        ({"tables": {"low": np.ones(2)}}, "field or table 'low'"),
        ({"options": {"target": 1.0}}, "option 'target', a name that the driver uses"),
        ({"constants": {"TILE": 77}}, "constant 'TILE', a name that the driver uses"),
        ({"constants": {"OUTPUTS": 3}}, "constant 'OUTPUTS'"),
        ({"constants": {"PADDED": 3}}, "constant 'PADDED'"),
        ({"constants": {"ME": 3}}, "constant 'ME'"),
        ({"reports": {"absent": "best"}}, "reports 'absent', which is no uniform field or array of its own"),
        ({"derivatives": True}, "needs least-squares derivatives"),
    ],
)
def test_a_clashing_name_is_refused(tmp_path, entries, message):
    with pytest.raises(ValueError, match=f"the method 'm' .*{message}"):
        run(outside(tmp_path / "m.h", **entries))


def test_a_misspelt_constant_is_refused_with_its_line(tmp_path):
    method = outside(tmp_path / "m.h", text="#if M_FEATURE  // A_COMMENT\n#endif\n", constants={"M_FEATURES": 1})
    with pytest.raises(ValueError, match=r"m\.h:5: M_FEATURE is not defined.* Did you mean M_FEATURES\?"):
        run(method)


def test_a_constant_that_may_be_absent_can_be_tested_for(tmp_path):
    text = "#if defined(M_FEATURE) && M_FEATURE > 1 || __CUDA_ARCH__ > 1000000\n#error not absent\n#endif\n"
    assert run(outside(tmp_path / "m.h", text=text)).nfev == 800


def test_a_build_error_names_the_authors_file_and_line(tmp_path, device):
    (tmp_path / "skipped.h").write_text("// three\n// lines\n// long\n")
    text = '#include "passes.h"\n#if 0\n#include "skipped.h"\n#endif\nINLINE int m_other(void) { return mistake; }\n'
    with pytest.raises(sf.DeviceError, match=re.escape(str(tmp_path / "m.h")) + r"[:(]9\b.*mistake"):
        run(outside(tmp_path / "m.h", text=text), device=device)


def test_an_undefined_function_is_a_build_error(tmp_path):
    with pytest.raises(sf.DeviceError, match=r"m\.h:4.*no_such_function"):
        run(outside(tmp_path / "m.h", update="return no_such_function(s);"))


def test_a_missing_include_is_named(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"m\.h:5 includes 'absent\.h'"):
        run(outside(tmp_path / "m.h", text='#include "absent.h"\n'))


def test_c_gets_an_enumeration_from_python(tmp_path):
    class BoundRule(IntEnum):
        CLIP = 4
        WRAP = 9

    entries = {"constants": extend.enum_constants(BoundRule), "fields": (extend.uniform("rule"),)}
    method = outside(tmp_path / "m.h", "s->rule = BOUND_RULE_WRAP; return true;", reports={"rule": "best"}, **entries)
    assert run(method).rule == BoundRule.WRAP
