select * from main.regions
