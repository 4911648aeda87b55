ALTER TABLE shop.orders ADD COLUMN is_gift BOOLEAN;

CREATE TABLE shop.daily_visits (day DATE PRIMARY KEY, count INTEGER);
