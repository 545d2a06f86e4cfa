-- A run that handed its work to the next, as at an approval, leaves the abandoned for the continued.

UPDATE runs SET standing = 4 WHERE standing = 3 AND state ->> '$.phase' = 'done';
