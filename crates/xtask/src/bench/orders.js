var order = {
    company: this.Company,
    ordered_at: this.OrderedAt,
    country: this.ShipTo.Country,
    line_count: this.Lines.length,
    total: 0
};

for (var i = 0; i < this.Lines.length; i++) {
    var line = this.Lines[i];
    var cost = line.PricePerUnit * line.Quantity * (1 - line.Discount);
    order.total += cost;
    loadTo('order_lines', {
        line_number: i + 1,
        product: line.Product,
        quantity: line.Quantity,
        cost: Math.round(cost * 100) / 100
    });
}

order.total = Math.round(order.total * 100) / 100;
loadTo('orders', order);
