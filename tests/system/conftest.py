import processor
from rules import *  # noqa: F401, F403
from tracing import may_attach, start, tracer  # noqa: F401

collect_ignore = [] if processor.IS_ARM64 else ["test_arm64_sites.py"]
