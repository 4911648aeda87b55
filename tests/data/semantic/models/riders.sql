select * from main.riders
