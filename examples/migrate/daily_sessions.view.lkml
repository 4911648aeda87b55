view: daily_sessions {
  derived_table: {
    datagroup_trigger: hourly
    partition_keys: ["started_on"]
    increment_key: "started_date"
    increment_offset: 2
    sql:
      SELECT CAST(started_at AS DATE) AS started_on, COUNT(*) AS sessions, SUM(events) AS events
      FROM ${sessions.SQL_TABLE_NAME}
      WHERE {% incrementcondition %} started_at {% endincrementcondition %}
      GROUP BY 1 ;;
  }

  dimension: day {
    primary_key: yes
    hidden: yes
    sql: ${TABLE}.started_on ;;
  }

  dimension_group: started {
    type: time
    timeframes: [date, week, month]
    datatype: date
    description: "The day on which the sessions began."
    sql: ${TABLE}.started_on ;;
  }

  measure: sessions {
    type: sum
    sql: ${TABLE}.sessions ;;
  }
}
