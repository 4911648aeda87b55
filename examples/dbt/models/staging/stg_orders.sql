select id as order_id, customer_id, status, cast(cents / 100 as decimal(10, 2)) as amount, ordered_on
from {{ ref('raw_orders') }}
