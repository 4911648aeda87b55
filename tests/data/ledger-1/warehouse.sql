CREATE TABLE staff (id INT PRIMARY KEY, name TEXT, bonus INT);
CREATE TABLE audits (id INT, verdict TEXT);
