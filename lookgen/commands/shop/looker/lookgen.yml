schemas: [shop]
tables:
  "*":
    columns:
      "_*": {hidden: true}
  customers:
    columns:
      email: {exclude: true}
  orders:
    columns:
      amount: {value_format_name: usd, measures: [sum, avg, max]}
