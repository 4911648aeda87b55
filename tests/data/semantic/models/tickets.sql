select * from main.tickets
