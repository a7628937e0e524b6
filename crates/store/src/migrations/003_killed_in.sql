-- JSON: by the number of a mutant that the test kills, the names of the test's parts that failed. NULL if none is known.
ALTER TABLE session_tests ADD COLUMN killed_in TEXT;
