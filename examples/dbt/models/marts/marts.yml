models:
  - name: fct_orders
    description: One row for each order.
    config:
      meta:
        lookgen: {name: orders}
    columns:
      - name: order_id
        data_tests: [unique, not_null]
      - name: customer_id
        data_tests:
          - relationships:
              arguments: {to: "ref('dim_customers')", field: customer_id}
      - name: status
        data_tests:
          - accepted_values:
              arguments: {values: [paid, returned]}
      - name: amount
        description: In dollars, with tax.
        config:
          meta:
            lookgen: {value_format_name: usd}

  - name: dim_customers
    config:
      meta:
        lookgen: {name: customers}
    columns:
      - name: customer_id
        data_tests: [unique, not_null]
      - name: email
        config:
          meta:
            lookgen: {exclude: true}
