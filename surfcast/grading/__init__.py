"""A grade from start to finish. `grader.py` takes these steps in turn.

    tasks.py       which runs to make (draws.py draws a task's)
    staging.py     their input folders, and the checks' runs (probes.py, lookalikes.py)
    running.py     making the runs, and writing what they printed into a record
    scoring.py     the rules' SQL, stage by stage
    results.py     the grade, read from the record
    recording.py   putting the record in the archive

`forecasts.py` stages and runs with no scoring, and `tables.py` scores with no runs.
`reward_formula.py` explains a reward, and `usable_years.py` an archive that has no tasks.
"""
