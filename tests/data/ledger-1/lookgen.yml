exclude: [audits]
tables:
  staff:
    columns:
      bonus: {exclude: true}
