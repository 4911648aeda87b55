CREATE SCHEMA shop;

CREATE TABLE shop.customers (
    id INTEGER PRIMARY KEY,
    "FullName" VARCHAR,
    email VARCHAR,
    country VARCHAR,
    is_subscribed BOOLEAN,
    signup_date DATE
);
COMMENT ON TABLE shop.customers IS 'One row for each person who has an account.';

CREATE TABLE shop.orders (
    id INTEGER PRIMARY KEY,
    customer_id INTEGER REFERENCES shop.customers (id),
    status VARCHAR,
    amount DECIMAL(10, 2),
    discount DECIMAL(10, 2),
    created_at TIMESTAMP,
    _loaded_at TIMESTAMP
);
COMMENT ON COLUMN shop.orders.status IS 'One of "open", "paid" or "returned".';
COMMENT ON COLUMN shop.orders.amount IS 'Before the discount.';

CREATE TABLE shop.order_lines (
    order_id INTEGER,
    line_no INTEGER,
    product_name VARCHAR,
    quantity INTEGER,
    PRIMARY KEY (order_id, line_no)
);

INSERT INTO shop.customers VALUES
    (1, 'Customer 1', 'one@example.com', 'France', TRUE, '2024-01-05'),
    (2, 'Customer 2', 'two@example.com', 'Japan', FALSE, '2024-02-11'),
    (3, 'Customer 3', 'three@example.com', 'Brazil', NULL, '2024-02-20');
INSERT INTO shop.orders VALUES
    (1, 1, 'paid', 40, 5, '2024-03-01 09:30', '2024-03-02'),
    (2, 1, 'returned', 25, 0, '2024-03-04 17:05', '2024-03-05'),
    (3, 2, 'paid', 60, 10, '2024-03-09 12:00', '2024-03-10');
INSERT INTO shop.order_lines VALUES (1, 1, 'Teapot', 1), (1, 2, 'Cup', 2), (2, 1, 'Tray', 1), (3, 1, 'Cup', 6);
