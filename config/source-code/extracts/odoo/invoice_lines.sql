SELECT line.id, line.move_id AS invoice_id, line.name, line.quantity, line.price_unit, line.price_subtotal
FROM account_move_line AS line
JOIN account_move AS invoice ON invoice.id = line.move_id
WHERE invoice.state = 'posted';
