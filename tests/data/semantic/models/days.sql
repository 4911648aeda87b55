select cast(range as date) as date_day from range(date '2023-01-01', date '2025-06-01', interval 1 day)
