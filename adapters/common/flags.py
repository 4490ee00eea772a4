"""What the flags on a source's results mean."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Flag:
    """The meaning of one of the flags that an adapter puts on records."""

    meaning: str
    """One or more whole sentences."""
    is_warning: bool = False
    """True if a reader should know this before trusting the figure. It is then shown above the result."""
    is_routine: bool = False
    """True if it says only where a result is published, so that a short answer can leave it out."""
    doubt: str | None = None
    """If the flag is a reason not to believe the result, a few words that say why, such as "beats the bound".

    They are shown wherever the result is named, and the result is passed over when a best one is picked.
    """


UNDECLARED = Flag("The source's adapter sets this flag, and does not explain it.")
FAILED = Flag("The run failed, so it has no rank.")
NOT_IN_KERNELINDEX = Flag(
    "KernelIndex leaves it out, so it has no digest there. That casts no doubt on the figure.", is_routine=True
)
