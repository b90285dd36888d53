from rules import *  # noqa: F401, F403
from tracing import may_attach, start, tracer  # noqa: F401
