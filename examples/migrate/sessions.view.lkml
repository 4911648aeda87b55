view: events {
  sql_table_name: raw.events ;;
}

view: sessions {
  derived_table: {
    datagroup_trigger: hourly
    cluster_keys: ["user_id"]
    sql:
      -- A session ends after 30 idle minutes.
      WITH clean AS (
        SELECT DISTINCT user_id, occurred_at
        FROM ${events.SQL_TABLE_NAME}
        WHERE user_id IS NOT NULL  -- bots have none
      ),

      -- A user's first event starts one too.
      marked AS (
        SELECT
          *,
          CASE
            WHEN occurred_at <= LAG(occurred_at) OVER (PARTITION BY user_id ORDER BY occurred_at) + INTERVAL 30 MINUTE
            THEN 0 ELSE 1
          END AS is_start
        FROM clean
      ),

      numbered AS (
        SELECT *, SUM(is_start) OVER (PARTITION BY user_id ORDER BY occurred_at) AS session_number
        FROM marked
      )

      SELECT user_id, session_number, MIN(occurred_at) AS started_at, COUNT(*) AS events
      FROM numbered
      GROUP BY user_id, session_number ;;
  }

  dimension: id {
    primary_key: yes
    sql: CONCAT(${user_id}, '-', ${TABLE}.session_number) ;;
  }

  dimension: user_id {
    type: number
    description: "Who it was."
    sql: ${TABLE}.user_id ;;
  }

  measure: count {
    type: count
  }
}
