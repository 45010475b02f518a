CREATE DATABASE support;
CREATE TABLE support.tickets (
    id        bigint AUTO_INCREMENT PRIMARY KEY,
    opened_at datetime(3) NOT NULL,
    topic     enum('delivery', 'refund', 'account') NOT NULL,
    minutes   int NOT NULL
);
CREATE EVENT support.new_ticket ON SCHEDULE EVERY 1 SECOND
DO INSERT INTO support.tickets (opened_at, topic, minutes) VALUES (now(3), 1 + floor(3 * rand()), 1 + floor(90 * rand()));
CREATE USER pilaster IDENTIFIED BY 'demo';
GRANT SELECT ON support.* TO pilaster;
GRANT REPLICATION SLAVE, REPLICATION CLIENT ON *.* TO pilaster;
