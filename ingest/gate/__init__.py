"""The rules that decide whether a change is applied or held. They are pure, and import no store."""
