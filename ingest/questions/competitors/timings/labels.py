"""Another import path for `Subject`."""

from ingest.questions.competitors.timings import Subject as Subject
