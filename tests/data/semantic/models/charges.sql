select * from main.charges
