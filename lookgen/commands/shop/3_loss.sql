ALTER TABLE shop.orders DROP COLUMN discount;
