schemas: [shop]
explores: [orders, order_lines]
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
  order_lines:
    joins:
      orders: {to: orders, columns: [order_id]}
