include: "/base/shop/orders.view.lkml"

view: +orders {
  dimension: status {
    label: "Order Status"
  }

  measure: net_revenue {
    type: sum
    value_format_name: usd
    sql: ${amount} - ${discount} ;;
  }
}
