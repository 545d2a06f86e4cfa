-- Outside JSON, an order's or a seed's id is stored with its last twelve digits, which are its time, in front.

CREATE TABLE moved (
    was TEXT NOT NULL PRIMARY KEY,
    becomes TEXT NOT NULL
);
INSERT INTO moved
SELECT id, SUBSTR(id, 25, 8) || '-' || SUBSTR(id, 33, 4) || '-' || SUBSTR(id, 1, 4) || '-' || SUBSTR(id, 5, 4) || '-'
    || SUBSTR(id, 10, 4) || SUBSTR(id, 15, 4) || SUBSTR(id, 20, 4)
FROM (SELECT id FROM orders UNION ALL SELECT id FROM seeds) ids;

UPDATE orders SET id = becomes FROM moved WHERE was = id;
UPDATE seeds SET id = becomes FROM moved WHERE was = id;
UPDATE seeds SET order_id = becomes FROM moved WHERE was = order_id;
UPDATE units SET order_id = becomes FROM moved WHERE was = order_id;
UPDATE units SET seed = becomes FROM moved WHERE was = seed;
UPDATE manifests SET order_id = becomes FROM moved WHERE was = order_id;
UPDATE order_events SET order_id = becomes FROM moved WHERE was = order_id;
UPDATE order_messages SET order_id = becomes FROM moved WHERE was = order_id;
UPDATE unit_results SET order_id = becomes FROM moved WHERE was = order_id;
UPDATE pauses SET order_id = becomes FROM moved WHERE was = order_id;
UPDATE unit_audits SET order_id = becomes FROM moved WHERE was = order_id;
UPDATE audit_verdicts SET order_id = becomes FROM moved WHERE was = order_id;
UPDATE anchor_leaves SET chain = becomes FROM moved WHERE was = chain;
DROP TABLE moved;

-- What an order still holds is in its own row.
DELETE FROM balances WHERE holder LIKE 'reserved:%';
