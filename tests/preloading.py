"""What the process behind `preloaded.run` imports before it forks its first command."""

from tests.preloaded import preload

preload()
