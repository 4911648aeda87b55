view: typo { derived_table: { sql: SELECT nmae FROM main.staff ;; } }
