semantic_models:
  - name: orders
    model: ref('fct_orders')
    defaults: {agg_time_dimension: ordered_on}
    entities:
      - {name: order, type: primary, expr: order_id}
      - {name: customer, type: foreign, expr: customer_id}
    dimensions:
      - {name: status, type: categorical}
      - {name: ordered_on, type: time, type_params: {time_granularity: day}}
    measures:
      - {name: order_amount, agg: sum, expr: amount}
      - {name: order_count, agg: count, expr: order_id}

metrics:
  - name: revenue
    label: Revenue
    description: The amount of paid orders.
    type: simple
    type_params: {measure: order_amount}
    filter: "{{ Dimension('order__status') }} = 'paid'"
  - name: orders_placed
    label: Orders Placed
    type: simple
    type_params: {measure: order_count}
  - name: revenue_per_order
    label: Revenue per Order
    type: ratio
    type_params: {numerator: revenue, denominator: orders_placed}
