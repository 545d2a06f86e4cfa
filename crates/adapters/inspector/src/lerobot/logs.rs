//! What the robot logged in the unit's own episode, sorted by what each number is called.

use hotpod_inspection::numbers::length;
use hotpod_inspection::physical::Series;
use hotpod_inspection::plot::Plotter;
use hotpod_inspection::{Motion, Observed};
use serde_json::Value;

use super::metadata::Feature;

/// One numeric feature's value in a row.
pub struct Reading<'a> {
    pub key: &'a str,
    pub feature: &'a Feature,
    pub numbers: Vec<f64>,
}

#[derive(Default)]
pub struct Logs {
    joints: Series,
    torque: Series,
    turning: Series,
    plotter: Plotter,
}

impl Logs {
    /// Adds one row.
    pub fn add(&mut self, time: f64, readings: &[Reading]) {
        let [mut joints, mut torque, mut turning] = [vec![], vec![], vec![]];
        // Backwards, so that a joint's observation is drawn before its action.
        for Reading { key, feature, numbers } in readings.iter().rev() {
            let is_state = key.starts_with("observation.state");
            let is_drawn = is_state || key.starts_with("action") || key.contains("joint");
            for (at, &number) in numbers.iter().enumerate() {
                let own_name = feature.names().get(at).and_then(Value::as_str);
                if is_drawn {
                    let joint = own_name.map_or_else(|| format!("{key} {}", at + 1), String::from);
                    self.plotter.add(&joint, key, time, number);
                }
                if !key.starts_with("observation.") {
                    continue;
                }
                let name = format!("{key} {}", own_name.unwrap_or_default()).to_lowercase();
                let says = |words: &[&str]| words.iter().any(|word| name.contains(word));
                if says(&["gyro", "angular_vel"]) {
                    turning.push(number);
                } else if says(&["torque", "effort"]) {
                    torque.push(number);
                } else if is_state && !says(&["vel", "imu", "accel"]) {
                    joints.push(number);
                }
            }
        }
        self.joints.add_change(time, joints);
        self.torque.add_change(time, torque);
        if !turning.is_empty() {
            self.turning.add(time, length(turning));
        }
    }

    pub fn report(self, seen: &mut Observed) {
        seen.motion = Motion {
            joint_speed: self.joints.finish(),
            torque_change: self.torque.finish(),
            turning_speed: self.turning.finish(),
        };
        seen.plots = self.plotter.finish();
    }
}
