rentals:
  outputs: {dev: {type: duckdb, path: lake.duckdb, schema: marts}}
  target: dev
