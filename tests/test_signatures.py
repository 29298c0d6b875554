"""Python evaluates annotations when a signature is asked for, as `help` and many libraries do."""

import inspect

from support import package_modules

import domain_tokenizers as dt


def functions_of(owner):
    for member in list(vars(owner).values()):
        member = getattr(member, "__func__", member)
        if inspect.isfunction(member) and member.__module__.startswith(dt.__name__):
            yield member


def test_every_signature_can_be_read():
    modules = package_modules()
    classes = [member for module in modules for member in vars(module).values() if inspect.isclass(member)]
    signatures = {
        function: inspect.signature(function) for owner in modules + classes for function in functions_of(owner)
    }
    assert "model" in signatures[dt.GraftedTokenizer.resize].parameters
