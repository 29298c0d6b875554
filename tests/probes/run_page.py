"""Runs a Markdown page's Python blocks and `domtok` commands, in order."""

import doctest
import re
import subprocess
import sys
from pathlib import Path

runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS)
for language, block in re.findall(r"```(\w+)\n(.*?)```", Path(sys.argv[1]).read_text(), re.DOTALL):
    if language == "sh":
        for command in re.findall(r"\bdomtok .*", block):
            subprocess.run(["bash", "-o", "pipefail", "-c", command], check=True)
    elif block.startswith(">>>"):
        test = doctest.DocTestParser().get_doctest(block, {}, sys.argv[1], None, 0)
        test.globs = globals()
        runner.run(test, clear_globs=False)
    elif language == "python":
        exec(block)
sys.exit(runner.failures)
