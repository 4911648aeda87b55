select id as customer_id, name, email, plan from {{ ref('raw_customers') }}
