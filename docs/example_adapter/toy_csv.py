"""A made-up board: results.csv in a git repository, with an id, a team, microseconds and a date in each row."""

import ingest


def normalise(partition: ingest.Partition, replies: ingest.Replies, known: ingest.Known) -> ingest.Normalised:
    out = ingest.Normalised()
    for row in ingest.csv_rows(replies["results.csv"], out, ["id", "team", "micros", "date"]):
        with row:  # a bad row is set aside, and the others go on
            key, nanoseconds = f"toy-csv/{row['id']}", float(row["micros"]) * 1000
            ingest.kernel_result(
                out, key, benchmark="sort", value=nanoseconds, observed_at=row["date"], author_name=row["team"]
            )
    out.remove_the_rest(known)  # the file is the whole board
    return out


ADAPTER = ingest.Adapter(
    name="toy-csv",
    title="A made-up board",
    base_url="https://toy-csv.invalid/main",
    credit="Nobody: it is made up",
    terms="None",
    reads_folders=True,
    partitions=ingest.file_partitions("results.csv"),
    normalise=normalise,
)
