"""`python -m tests.benchmarks [WORD ...]` prints each ratio whose module is named, or all."""

import os
import platform
import sys
from importlib import import_module

MODULES = (
    "lookup",
    "tracr",
    "bigbird",
    "dense",
    "star",
    "trained",
    "last_row",
    "imported",
    "any_order",
)

for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"):
    os.environ[variable] = "1"  # Before NumPy loads: both sides get one core.

if unknown := set(sys.argv[1:]) - set(MODULES):
    print(f"there is no benchmark {unknown.pop()}; choose from {MODULES}", file=sys.stderr)
    sys.exit(2)
print(f"Python {platform.python_version()} on {platform.machine()}, CPU time on one core\n")
print("| Work | Baseline | exactformer | The baseline | Ratio | Target |\n" + "|---" * 6 + "|")
for name in sys.argv[1:] or MODULES:
    for row in import_module(f"tests.benchmarks.{name}").rows():
        print(row, flush=True)
