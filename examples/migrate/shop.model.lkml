connection: "shop"

include: "/*.view.lkml"

datagroup: hourly {
  interval_trigger: "1 hour"
}

explore: sessions {}
explore: daily_sessions {}
