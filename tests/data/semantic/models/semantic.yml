models:
  - name: days
    time_spine: {standard_granularity_column: date_day}
    columns: [{name: date_day, granularity: day}]

semantic_models:
  - name: regions
    model: ref('regions')
    entities: [{name: region, type: primary, expr: upper(code)}]
    dimensions: [{name: climate, type: categorical}]

  - name: riders
    model: ref('riders')
    defaults: {agg_time_dimension: joined_on}
    entities:
      - {name: rider, type: primary, expr: rider_id}
      - {name: region, type: foreign, expr: upper(region_code)}
    dimensions:
      - {name: plan, type: categorical, expr: "coalesce(plan, 'free')", label: Price plan}
      - {name: joined_on, type: time, type_params: {time_granularity: day}}
    measures: [{name: rider_rows, agg: sum, expr: 1}]

  - name: trips
    model: ref('trips')
    defaults: {agg_time_dimension: started_at}
    entities:
      - {name: trip, type: primary, expr: trip_id}
      - {name: rider, type: foreign, expr: rider_id}
    dimensions:
      - {name: status, type: categorical, expr: "coalesce(status, 'open')"}
      - {name: reach, type: categorical, expr: "case when miles > 10 then 'far' else 'near' end"}
      - {name: started_at, type: time, type_params: {time_granularity: day}}
    measures:
      - {name: trip_rows, agg: sum, expr: 1}
      - {name: miles, agg: sum}
      - {name: miles_or_none, agg: average, expr: "coalesce(miles, 0)"}
      - {name: measured, agg: count, expr: miles}
      - {name: unmeasured, agg: sum_boolean, expr: miles is null}
      - {name: trip_riders, agg: count_distinct, expr: rider_id}
      - {name: middle_miles, agg: median, expr: miles}
      - {name: high_miles, agg: percentile, expr: miles, agg_params: {percentile: 0.9}}
      - {name: picked_miles, agg: percentile, expr: miles, agg_params: {percentile: 0.9, use_discrete_percentile: true}}
      - {name: least_miles, agg: min, expr: "coalesce(miles, -1)"}
      - {name: last_start, agg: max, expr: started_at}

  - name: charges
    model: ref('charges')
    defaults: {agg_time_dimension: charged_on}
    entities:
      - {name: charge, type: primary, expr: "trip_id || '-' || line"}
      - {name: trip, type: foreign, expr: trip_id}
    dimensions:
      - {name: kind, type: categorical}
      - {name: charged_on, type: time, type_params: {time_granularity: day}}
    measures: [{name: amount, agg: sum}]

  - name: tickets
    model: ref('tickets')
    primary_entity: ticket
    defaults: {agg_time_dimension: opened_on}
    entities: [{name: rider, type: foreign, expr: rider_id}]
    dimensions: [{name: opened_on, type: time, type_params: {time_granularity: day}}]
    measures: [{name: ticket_rows, agg: count, expr: 1}]

metrics:
  - {name: rider_count, label: rider_count, type: simple, type_params: {measure: rider_rows}}
  - {name: trip_count, label: trip_count, type: simple, type_params: {measure: trip_rows}}
  - {name: distance, label: distance, type: simple, type_params: {measure: miles}}
  - {name: mean_miles, label: mean_miles, type: simple, type_params: {measure: miles_or_none}}
  - {name: measured_trips, label: measured_trips, type: simple, type_params: {measure: measured}}
  - {name: unmeasured_trips, label: unmeasured_trips, type: simple, type_params: {measure: unmeasured}}
  - {name: active_riders, label: active_riders, type: simple, type_params: {measure: trip_riders}}
  - {name: median_miles, label: median_miles, type: simple, type_params: {measure: middle_miles}}
  - {name: p90_miles, label: p90_miles, type: simple, type_params: {measure: high_miles}}
  - {name: p90_picked, label: p90_picked, type: simple, type_params: {measure: picked_miles}}
  - {name: shortest, label: shortest, type: simple, type_params: {measure: least_miles}}
  - {name: latest, label: latest, type: simple, type_params: {measure: last_start}}
  - {name: revenue, label: revenue, type: simple, type_params: {measure: amount}}
  - {name: ticket_count, label: ticket_count, type: simple, type_params: {measure: ticket_rows}}
  - name: open_trips
    label: open_trips
    type: simple
    type_params: {measure: trip_rows}
    filter: "{{ Dimension('trip__status') }} = 'open'"
  - name: lost_riders
    label: lost_riders
    type: simple
    type_params: {measure: trip_riders}
    filter: "{{ Dimension('trip__status') }} = 'lost'"
  - name: lost_miles
    label: lost_miles
    type: simple
    type_params: {measure: {name: miles, fill_nulls_with: -1}}
    filter: "{{ Dimension('trip__status') }} = 'lost'"
  - name: march_trips
    label: march_trips
    type: simple
    type_params: {measure: trip_rows}
    filter: "{{ TimeDimension('metric_time', 'month') }} = '2024-03-01'"
  - name: early_miles
    label: early_miles
    type: simple
    type_params: {measure: miles}
    filter: "{{ Dimension('trip__started_at') }} <= '2024-02-10'"
  - name: free_miles
    label: free_miles
    type: simple
    type_params: {measure: miles}
    filter: "{{ Dimension('rider__plan') }} = 'free'"
  - name: odd_trips
    label: odd_trips
    type: simple
    type_params: {measure: trip_rows}
    filter: "{{ Dimension('rider__plan') }} is null or {{ Dimension('trip__status') }} = 'lost'"
  - name: free_median
    label: free_median
    type: simple
    type_params: {measure: middle_miles}
    filter: "{{ Dimension('rider__plan') }} = 'free'"
  - name: wet_riders
    label: wet_riders
    type: simple
    type_params: {measure: trip_riders}
    filter: "{{ Dimension('region__climate', entity_path=['rider']) }} = 'wet'"
  - name: lost_share
    label: lost_share
    type: ratio
    type_params: {numerator: lost_riders, denominator: active_riders}
  - name: kept_riders
    label: kept_riders
    type: derived
    type_params: {expr: active_riders - lost_riders, metrics: [active_riders, lost_riders]}
  - {name: wet_share, label: wet_share, type: ratio, type_params: {numerator: wet_riders, denominator: active_riders}}
  - name: margin
    label: margin
    type: derived
    type_params: {expr: revenue - 2 * distance, metrics: [revenue, distance]}
  - name: done_margin
    label: done_margin
    type: derived
    type_params: {expr: revenue - distance, metrics: [revenue, distance]}
    filter: "{{ Dimension('trip__status') }} = 'done'"
  - name: revenue_per_rider
    label: revenue_per_rider
    type: ratio
    type_params: {numerator: revenue, denominator: rider_count}
  - name: growth
    label: growth
    type: derived
    type_params:
      expr: (distance - earlier) * 100.0 / earlier
      metrics: [distance, {name: distance, alias: earlier, offset_window: 1 month}]
  - name: lost_before
    label: lost_before
    type: derived
    type_params: {expr: distance - earlier, metrics: [distance, {name: lost_miles, alias: earlier, offset_window: 1 month}]}
  - name: share_change
    label: share_change
    type: derived
    type_params:
      expr: lost_share - earlier
      metrics: [lost_share, {name: lost_share, alias: earlier, offset_window: 1 month}]
  - {name: distance_so_far, label: distance_so_far, type: cumulative, type_params: {measure: miles}}
